"""From labelled photographs to the views that the models train on."""
