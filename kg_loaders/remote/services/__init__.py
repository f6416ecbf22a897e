"""What differs between kinds of service: above all, how names are searched."""
