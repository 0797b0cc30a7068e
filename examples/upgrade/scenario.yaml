# The cluster before its upgrade. ceph06 runs noble already, and the first deployment of ceph03 fails.
version: "3.7"
seconds: {deploy: 600, release: 20}
machines:
  ceph01: {mac: "52:54:00:00:00:01", status: Deployed, distro_series: jammy, zone: rack1}
  ceph02: {mac: "52:54:00:00:00:02", status: Deployed, distro_series: jammy, zone: rack1}
  ceph03: {mac: "52:54:00:00:00:03", status: Deployed, distro_series: jammy, zone: rack2}
  ceph04: {mac: "52:54:00:00:00:04", status: Deployed, distro_series: jammy, zone: rack2}
  ceph05: {mac: "52:54:00:00:00:05", status: Deployed, distro_series: jammy, zone: rack3}
  ceph06: {mac: "52:54:00:00:00:06", status: Deployed, distro_series: noble, zone: rack3}
hardware:
  ceph03: {deploy: [mirror, ok]}
