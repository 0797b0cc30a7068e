from tests.harness import Lab, held, held_rack, outcomes


def test_when_the_probe_fails_the_rest_are_not_deleted():
    lab = Lab(8, machines=held_rack(8, "Failed commissioning"), hardware={"*": {"commission": ["fail"]}})

    result = lab.deploy()

    assert set(outcomes(result).values()) == {"failed"}
    assert [w.hostname for w in lab.sim.writes if w.method == "DELETE"] == ["kvm01", "kvm01"]
    assert "and so did the probe, kvm01" in result.machines["kvm02"].reason
    assert "8 of 8 machines failed at commissioning" in result.notes[0]


def test_when_the_probe_is_deployed_the_rest_follow_and_their_wait_is_not_counted():
    lab = Lab(8, hardware={"*": {"encrypted_disks": True}})

    result = lab.deploy(timeout=2600)

    assert result.ok
    probe, *rest = [w.at for w in lab.sim.writes if w.op == "commission"]
    assert len(rest) == 7
    assert min(rest) >= probe + 300 + 120 + 600


def test_four_failures_do_not_trip_it():
    lab = Lab(4, machines=held_rack(4, "Failed commissioning"), hardware={"*": {"commission": ["fail"]}})

    assert lab.deploy(attempts=1).notes == ()
    assert lab.writes().count("delete") == 4


def test_half_of_the_machines_do_not_trip_it():
    ready = {f"kvm{number:02}": held(number, "Ready") for number in range(6, 11)}
    lab = Lab(10, machines=held_rack(5, "Failed commissioning") | ready, hardware={"*": {"commission": ["fail"]}})

    lab.wait(attempts=1)

    assert lab.writes().count("delete") == 5


def test_it_can_be_turned_off():
    lab = Lab(
        8,
        {"recovery": {"breaker": False}},
        machines=held_rack(8, "Failed commissioning"),
        hardware={"*": {"commission": ["fail"]}},
    )

    lab.deploy(attempts=1)

    assert lab.writes().count("delete") == 8


def test_each_cause_has_a_probe_of_its_own():
    lab = Lab(8, hardware={"*": {"commission": ["mirror"]}, "kvm0[78]": {"commission": ["fail", "ok"]}})

    result = lab.deploy()

    assert [name for name, machine in result.machines.items() if machine.ok] == ["kvm07", "kvm08"]
    assert result.machines["kvm02"].cause.key == "mirror"
