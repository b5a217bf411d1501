"""What every package needs: findings, errors, output, settings, readers, git and GitHub."""
