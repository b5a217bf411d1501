"""A stateful stand-in for GitHub on loopback, over a real bare repository. Start with `server.StandIn`."""
