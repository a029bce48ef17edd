"""What particular game engines need of an export."""
