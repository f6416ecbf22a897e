"""xLNN-EL (Lu et al., 2022): cross-lingual features under rules that a person can edit."""
