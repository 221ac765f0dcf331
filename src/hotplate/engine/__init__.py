"""Operations on a stack: proposing them, walking the tree, cleaning up, and recovering."""
