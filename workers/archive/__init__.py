"""Care of the topics that never expire: erasing an id, backing up and restoring."""
