global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: jurat
    # Docker's DNS answers with every copy of a service, so `--scale judge=N` needs no change here.
    dns_sd_configs:
      - names: [intake, judge, critic, ledger, monitor, retune, pairwise, console]
        type: A
        port: 9400
        refresh_interval: 15s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
