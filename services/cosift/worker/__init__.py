"""Doing the gateway's tasks, each in a process that can be killed."""
