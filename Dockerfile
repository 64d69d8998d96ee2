# One image for every role. It holds neither the embedded broker nor the embedded model.
FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/jurat && /opt/jurat/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/jurat /opt/jurat
RUN useradd --uid 10001 --user-group --no-create-home jurat && install -d -o jurat -g jurat /var/lib/jurat
USER 10001:10001
ENV PATH=/opt/jurat/bin:$PATH PYTHONUNBUFFERED=1 JURAT_DATA_DIR=/var/lib/jurat
VOLUME /var/lib/jurat
# Mount your jurat.toml here.
WORKDIR /etc/jurat
CMD ["jurat", "run"]
