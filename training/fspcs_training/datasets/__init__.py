"""Reading labelled scenes: public datasets, generated rooms and folders of any format."""
