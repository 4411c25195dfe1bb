"""`python -m fspcs_app` is `fspcs`, in the form that torchrun starts."""

from fspcs_app.cli import main

if __name__ == "__main__":
    main()
