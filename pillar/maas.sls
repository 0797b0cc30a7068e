# One rack of twelve hypervisors. Change the addresses to yours, then:
#
#   maasflow check               validates this file, offline
#   maasflow deploy --simulate   tries it against the simulator
#   maasflow deploy              does it, and installs over the machines' disks
#
# The file is a Jinja template of YAML, as in Salt.

{%- set rack_size = 12 %}
{%- set bmc_network = "198.51.100" %}

maas:
  region:
    timeout:
      # MAAS takes 30 minutes to fail a commissioning that hangs, and up to an hour
      # for a deployment. These leave room for the first try and two recoveries.
      ready: 2h
      deployed: 4h
      # Recoveries for each machine in each wait; 0 is off. A recovery can delete a
      # machine's record in MAAS, and wipe its disks, as every deployment does.
      attempts: 2

    recovery:
      fio: used             # the disks that the fio step overwrites: used, all or none
      # Tests whose failure is final. So is any test in a machine's testing_scripts.
      never_override: [memtester, "stress-ng-*", 7z]
      recipes:              # switch any recipe on or off by name, or add your own
        abort-hung: false   # true aborts a machine that hangs, and tries it again

    rollout:
      max_in_flight: 0      # machines under way at once; 0 is no limit
      canary: 0             # machines that go first: a number, names, or per-role
      # max_failures: 25%   # after this many have failed, nothing new starts

    # What like machines share. A role holds any key of a machine.
    roles:
      base:
        architecture: amd64/generic
        power_parameters:
          power_type: ipmi
          power_user: maas
          # Keep the real one out of version control: put it in a second file, which
          # is merged over this one.
          power_pass: "example-bmc-password"
        # Without this, commissioning gives the BMC new credentials.
        skip_bmc_config: true
        distro_series: noble

      hypervisor:
        role: base
        # A server that differs is named, and is not installed.
        expect:
          cpus: ">=32"
          memory: 256GiB
          disks: [{size: 480G, count: 2}]
          nics: [{speed: 25G, link: up, count: 2}]
        # NICs and disks are chosen by what they are, so only the PXE MAC is needed.
        interfaces:
          boot: {match: {pxe: true}}
          bond0: {type: bond, parents: {match: {speed: 25G, link: up}, count: 2}, bond_mode: 802.3ad}
        disk_layout:
          type: custom
          bootable_device: first
          disk:
            first: {match: {size: 480G}, partition_schema: {part1: {size: 100%}}}
            second: {match: {size: 480G}, partition_schema: {part1: {size: 100%}}}
            md0: {type: raid, level: 1, partitions: [first-part1, second-part1], fs_type: ext4, mount: /}
        # For cloud-init. A mapping becomes #cloud-config; text is sent as it is.
        user_data:
          timezone: Etc/UTC
          packages: [qemu-kvm, libvirt-daemon-system]

    machines:
      {%- for slot in range(1, rack_size + 1) %}
      kvm{{ "%02d" | format(slot) }}:
        role: hypervisor
        description: Rack 1, slot {{ slot }}
        # Keep the quotes: Salt reads a MAC that has only digits as a number.
        pxe_interface_mac: "52:54:00:00:00:{{ '%02x' | format(slot) }}"
        power_parameters: {power_address: {{ bmc_network }}.{{ 10 + slot }}}
      {%- endfor %}
