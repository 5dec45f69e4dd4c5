"""What every family's plans share: operands, loop nests and working memory."""
