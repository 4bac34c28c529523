python_package += fs.copyfile('sitecustomize.py', install: true, install_dir: package_dir / '_boot')
