"""The texts of policy files."""

import json

SMALL_FLAVORS = """\
- code: small-flavors
  type: OS::Nova::Server
  assert: $.properties.flavor in ['m1.tiny', 'm1.small']
  message: Larger flavors need the platform team's approval.
"""


def policy(assertion, type="OS::Nova::Server", **more):
    """A file with one policy, whose code is `own`."""
    return json.dumps(
        [{"code": "own", "type": type, "assert": assertion, "message": "Not so.", **more}]
    )
