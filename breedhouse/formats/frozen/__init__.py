"""What is written once and never changes: releases and field plans."""
