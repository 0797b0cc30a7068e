# What the simulated MAAS holds, and how its hardware behaves, for
# `maasflow deploy --simulate` and `maasflow sim --scenario scenario.yaml`.
# Every key is optional.

# The version of MAAS to play: 3.4, 3.5, 3.6 or 3.7.
version: "3.7"

# How long each stage takes. `--simulate` runs on a fast clock; `maasflow sim` on the real one.
seconds:
  commission: 300
  test: 120
  deploy: 600
  release: 20

# What MAAS holds at the start.
machines:
  # Another team's database. It is not in the pillar, and gets no write.
  db01: {mac: "52:54:00:00:01:01", status: Deployed, owner: dbteam, locked: true}

# What each server does, by hostname or glob. A list has one entry for each try; the last repeats.
hardware:
  "*":
    cpus: 64
    memory: 256GiB
    disks: {sda: {size: 480G, model: SSD480}, sdb: {size: 480G, model: SSD480}, sdc: 2T}
    nics: {eno1: {speed: 1G}, ens1f0: {speed: 25G}, ens1f1: {speed: 25G}}
  # Its BMC does not answer at first, so it falls back to New.
  kvm02: {commission: [stay-new, ok]}
  # Failed commissioning, once.
  kvm03: {commission: [fail, ok]}
  # Failed testing, every time.
  kvm04: {test: [fail]}
  # Its BMC does not answer the first deployment, so it falls back to Allocated.
  kvm05: {deploy: [stay-allocated, ok]}
  # Failed deployment, once.
  kvm06: {deploy: [fail, ok]}
  # An earlier install left its disks encrypted: every deployment fails until fio has run.
  kvm07: {encrypted_disks: true}
