"""What users say about songs: ids, works and known pairs."""
