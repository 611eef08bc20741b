"""The text front end that training and serving share."""
