"""Text as vectors of its meaning, from a pretrained sentence model. Needs the extra `text`."""
