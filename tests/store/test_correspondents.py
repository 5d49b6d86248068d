import time


def test_facts_are_found_renewed_erased_and_expired(store):
    facts = store.correspondents
    wrote, other = ("wrote", "ann", "é\0\udcff"), ("wrote", "bob", "x")
    facts.erase("ann")
    assert not facts.is_in_use and facts.find([wrote], 0) == {}
    facts.add("ann", [wrote])
    facts.add("bob", [other])
    between = time.time()
    facts.add("ann", [wrote])
    assert list(facts.find([wrote, other], between)) == [wrote]
    facts.add("bob", [other])
    facts.expire("wrote", between)
    assert set(facts.find([wrote, other], 0)) == {wrote, other}
    facts.erase("ann")
    assert list(facts.find([wrote, other], 0)) == [other]
