"""Every command, RPC, route and page: cold and warm, on a usual campaign and on one ten times its size."""
