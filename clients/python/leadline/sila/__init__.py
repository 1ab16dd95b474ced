"""A SiLA 2 server in front of a coordinator. It needs the extra `sila`, and a process of its own."""

import sila2  # noqa: F401  # it works only with protobuf in pure Python, which it selects if it is imported first
