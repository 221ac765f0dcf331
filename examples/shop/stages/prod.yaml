parameters:
  flavor: m1.small
