"""Judge a policy with no reward, by comparing its rollouts with the demonstrations."""
