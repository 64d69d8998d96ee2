"""Which of two texts is better: the pairwise judge, on the stream and on files, and the live leaderboard."""
