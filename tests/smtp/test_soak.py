from benchmarks.soak import broken_promises, soak


def test_no_mail_and_no_label_is_lost_among_faults_and_workers_keep_one_model(db):
    results = soak(db, messages=2000, clients=30, faults=7, fault_seconds=0.2)
    assert broken_promises(results) == [], results
    assert results["Messages that got 250"] == 2000
    for done in ("Replies 4xx", "Deliveries with SPF checked", "Labels acknowledged", "Moves"):
        assert results[done], results
    assert results["Labels inferred from unmoved mail"], results
