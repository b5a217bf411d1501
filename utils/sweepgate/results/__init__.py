"""What was measured, and what is published?"""
