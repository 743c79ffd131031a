"""The object encoder: it finds the objects that glimpses show, describes them, and matches them."""
