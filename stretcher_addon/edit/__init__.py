"""What the artist does to stretchers: adding, sizing, catching and removing."""
