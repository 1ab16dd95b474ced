"""A SiLA 2 server in front of a coordinator. It needs the extra `sila`."""
