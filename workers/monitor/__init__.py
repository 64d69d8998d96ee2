"""The monitor role: it archives what people label, measures the judge, and says when that has slipped."""
