"""Training and scoring Prototypical VoteNet, the few-shot box detector."""
