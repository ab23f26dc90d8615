"""Identify the delays, the hidden state, the actuators, the behaviour policy and the noise."""
