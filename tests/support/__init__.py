"""Scene builders and measuring tools that the tests share."""
