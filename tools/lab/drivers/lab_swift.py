"""Run a stock Swift server without syslog, which no setting turns off: KIND FILE [OPTIONS]."""

import importlib
import logging
import sys

from swift.common.utils import logs

if __name__ == "__main__":
    logs.ThreadSafeSysLogHandler = lambda **where: logging.NullHandler()
    kind = sys.argv.pop(1).replace("object", "obj")
    importlib.import_module(f"swift.{kind}.server").main()
