"""One kernel as every target takes it: what is asked for, its inputs, its facts, and the passes that prepare it."""
