"""Sound in a room: each frequency of a short-time Fourier transform is one complex data set."""
