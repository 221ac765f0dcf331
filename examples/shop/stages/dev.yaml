parameters:
  flavor: m1.tiny
