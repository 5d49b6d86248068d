"""Replay mail through a simulated site, whose users give few, late and some wrong labels."""
