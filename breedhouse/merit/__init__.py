"""The recommended answer: a breeding value and a clone value for every clone. Start reading at `model.py`."""
