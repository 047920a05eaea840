"""All that is known of earlier formats. What was stored in one is brought up to date as it is read.

Nothing on disk is rewritten, so hashes and signatures still hold.
"""
