# Six servers in three zones, which are to run noble. scenario.yaml has them running jammy.
maas:
  region:
    timeout: {ready: 2h, deployed: 4h, attempts: 2}
    roles:
      ceph:
        distro_series: noble
        power_parameters: {power_type: ipmi, power_user: maas, power_pass: example-bmc-password}
    machines:
      {%- for n in range(1, 7) %}
      ceph0{{ n }}:
        role: ceph
        zone: rack{{ (n + 1) // 2 }}
        pxe_interface_mac: "52:54:00:00:00:0{{ n }}"
        power_parameters: {power_address: 198.51.100.1{{ n }}}
      {%- endfor %}
