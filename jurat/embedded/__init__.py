"""The broker and the model that Jurat starts when none is configured."""
