"""`cruller debug`: what decides where to stop, and the commands that gdb gets."""
