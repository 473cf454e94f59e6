"""Files in, files out: what each command does, for any front end to call."""
