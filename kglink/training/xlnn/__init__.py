"""Training of xLNN-EL rankers."""
