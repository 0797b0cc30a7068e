base:
  '*':
    - maas
