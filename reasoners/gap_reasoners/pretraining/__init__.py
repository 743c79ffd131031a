"""Pre-training of the object encoder, on a procedural world that shares no code with any benchmark."""
