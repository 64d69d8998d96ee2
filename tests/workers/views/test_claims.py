from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from schemas.gate import fingerprint, submission_hash
from schemas.topics import LEDGER_MARGIN_MS, Topic
from workers.views.claims import FINGERPRINT, Claim, Claims

WINDOW = 10


def proposals(ids_and_times):
    return [
        SimpleNamespace(partition=0, offset=offset, key=id, timestamp=time, headers=[(FINGERPRINT, b"f")])
        for offset, (id, time) in enumerate(ids_and_times)
    ]


@given(st.lists(st.tuples(st.sampled_from([b"a", b"b"]), st.integers(0, 8)), min_size=1, max_size=12))
def test_a_proposal_wins_only_if_its_id_was_unseen_for_a_window_however_often_it_is_read(tmp_path_factory, steps):
    entries = proposals((id, sum(gap for _, gap in steps[: number + 1])) for number, (id, _) in enumerate(steps))
    claims, last_seen = Claims(tmp_path_factory.mktemp("views"), "claims", WINDOW), {}
    for number, entry in enumerate(entries):
        claims.apply([(Topic.PROPOSALS, entries[: number + 1])])
        won = claims.get(entry.key, entry.timestamp).offset == entry.offset
        assert won == (entry.key not in last_seen or entry.timestamp - last_seen[entry.key] > WINDOW)
        last_seen[entry.key] = entry.timestamp
    claims.close()


def test_claims_are_pruned_once_their_proposals_have_expired(tmp_path):
    claims, later = Claims(tmp_path, "claims", WINDOW), WINDOW + LEDGER_MARGIN_MS + 1
    claims.apply(
        [(Topic.PROPOSALS, proposals((b"%d" % number, 0 if number < 300 else later) for number in range(500)))]
    )
    assert claims.db.execute("SELECT count(*), min(seen) FROM claims").fetchone() == (200, later)


def test_a_claim_of_0_1_0_is_for_its_text_and_context_under_any_prompt():
    claim = Claim(0, fingerprint("Paris.", None).encode(), 0)
    assert claim.is_for(submission_hash("Paris.", None, "Which city?").encode())
    assert not claim.is_for(submission_hash("Rome.", None, "Which city?").encode())
