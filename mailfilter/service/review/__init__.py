"""What became of mail and why, for the review page, the JSON API and the commands alike."""
